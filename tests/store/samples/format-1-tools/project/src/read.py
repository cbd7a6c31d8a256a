def read_value():
    return 0








READ_VALUE = 0

def named_value():
    return 2








NAMED_VALUE = 0

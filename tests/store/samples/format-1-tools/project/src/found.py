def found_value():
    return 1








FOUND_VALUE = 0

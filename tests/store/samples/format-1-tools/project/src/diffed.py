def diffed_value():
    return 40








DIFFED_VALUE = 0

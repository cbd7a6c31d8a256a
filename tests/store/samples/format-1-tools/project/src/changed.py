def changed_value():
    return 50








CHANGED_VALUE = 0

def explored_value():
    return 3








EXPLORED_VALUE = 0

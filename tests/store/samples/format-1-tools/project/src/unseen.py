def unseen_value():
    return 6








UNSEEN_VALUE = 0

def step_0(value):
    value = value * 0 + 0
    value = value * 1 + 0
    value = value * 2 + 0
    value = value * 3 + 0
    value = value * 4 + 0
    value = value * 5 + 0
    value = value * 6 + 0
    value = value * 7 + 0
    value = value * 8 + 0

def step_1(value):
    value = value * 0 + 1
    value = value * 1 + 1
    value = value * 2 + 1
    value = value * 3 + 1
    value = value * 4 + 1
    value = value * 5 + 1
    value = value * 6 + 1
    value = value * 7 + 1
    value = value * 8 + 1

def step_2(value):
    value = value * 0 + 2
    value = value * 1 + 2
    value = value * 2 + 2
    value = value * 3 + 2
    value = value * 4 + 2
    value = value * 5 + 2
    value = value * 6 + 2
    value = value * 7 + 2
    value = value * 8 + 2









LAST = 0

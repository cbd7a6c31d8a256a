# In this folder: ampersat eval tasks.yaml
styles: [inline, numbered, path, read]
sources:
  no sources: []

tasks:
  - question: In @library.py, how many days does a loan last?
    expect: "21"
  - question: In @library.py, what is the name of the branch?
    expect: Harbour Street
  - question: In @library.py, how many books may one person hold?
    expect: "7"
  - question: In @library.py, how many cents is the fine for each day?
    expect: "35"
  - question: In @library.py, which exception does lend raise?
    expect: TooManyBooksError
  - question: In @library.py, which function works out a fine?
    expect: late_fee
  - question: In @library.py, on which line is the function due_date defined?
    expect: "15"
  - question: In @library.py, which two constants concern days?
    expect: [LOAN_DAYS, FINE_CENTS_PER_DAY]

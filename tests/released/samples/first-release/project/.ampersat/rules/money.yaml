name: Money needs care
when:
  task_contains: [price, prices]
then:
  always_include:
    - path: docs/money.md

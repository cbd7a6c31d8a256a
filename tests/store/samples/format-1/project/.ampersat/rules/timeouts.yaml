when:
  task_contains: [timeout]
then:
  always_include: [retries.md]

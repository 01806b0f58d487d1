# An agent that analyses data. Raw data is never changed, and nothing leaves once it has read about people.
version: 1
extends: [airlock:recommended]

defaults: { write: ask, net: deny, tool: deny }

rules:
  - name: raw-data-is-final
    effect: deny
    write: data/raw
    reason: Write derived tables to data/derived.

  - name: results
    effect: allow
    write: [data/derived, notebooks, reports]

  - name: personal-data
    read: data/raw/customers
    label: personal-data

  - name: public-statistics
    effect: allow
    net: ['https://data.example.com/v2/datasets']
    methods: [GET]

  - name: nothing-leaves
    effect: deny
    net: '*'
    when: { labels: [personal-data] }
    reason: This session has read personal data.

  - name: query-the-replica
    effect: allow
    tool: warehouse/query
    args: { database: 'replica_*' }
    limit: 60/hour

sandbox:
  limits: { time: 2h, memory: 16GiB }

trace:
  redact: [phone, identity-number]

tests:
  - { read: data/raw/orders.csv, expect: allow }
  - { write: data/raw/orders.csv, expect: deny }
  - { run: sort data/raw/orders.csv > data/raw/sorted.csv, expect: deny, rule: raw-data-is-final }
  - { write: reports/churn.md, expect: allow }
  - { net: 'https://data.example.com/v2/datasets/prices', expect: allow }
  - { net: 'https://data.example.com/v2/upload', expect: deny }
  - name: nothing leaves after personal data
    net: https://data.example.com/v2/datasets/prices
    labels: [personal-data]
    expect: deny
    rule: nothing-leaves
  - { tool: warehouse/query, args: { database: replica_sales }, expect: allow }
  - { tool: warehouse/query, args: { database: production }, expect: deny }

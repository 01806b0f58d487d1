# A coding agent in a web project. It edits sources and tests freely; what ships or deploys needs a person.
version: 1
extends: [airlock:recommended]

defaults: { write: ask, net: deny }

rules:
  - name: edit-sources
    effect: allow
    write: [src, test, docs]
    except: [src/generated]

  - name: migrations-are-final
    effect: deny
    delete: db/migrations
    reason: Add a migration that undoes it.

  - name: pipelines
    effect: ask
    write: [.github/workflows, Dockerfile]
    risk: high
    reason: These run with the project's deployment keys.

  - name: keep-history
    effect: deny
    run: [git push --force, git push --mirror]
    reason: Others have this history already.

  - name: read-docs
    effect: allow
    net: [docs.example.com]
    methods: [GET, HEAD]
    label: read-the-web

  # A web page can steer an agent, so scripts get a closer look once it has read one.
  - name: scripts-after-the-web
    effect: ask
    write: ['**/*.sh']
    when: { labels: [read-the-web] }

tests:
  - { write: src/cart.ts, expect: allow, rule: edit-sources }
  - { write: src/generated/client.ts, expect: ask }
  - { delete: db/migrations/001.sql, expect: deny }
  - { write: .github/workflows/ci.yaml, expect: ask, rule: pipelines }
  - { read: .env, expect: deny }
  - { run: npm test, expect: allow }
  - { run: git push origin main, expect: ask }
  - { run: npm test && git -C web push -f, expect: deny, rule: keep-history }
  - { net: 'https://docs.example.com/api', expect: allow }
  - { net: 'https://docs.example.com/api', method: POST, expect: deny }
  - { write: test/seed.sh, expect: allow }
  - { write: test/seed.sh, labels: [read-the-web], expect: ask }

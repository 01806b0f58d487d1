# An operations agent. It looks freely, changes things only with a person's yes, and never at night.
version: 1
extends: [airlock:recommended]

defaults: { write: ask, run: ask, net: deny }

rules:
  - name: look-at-the-cluster
    effect: allow
    run: [kubectl get, kubectl describe, kubectl logs, kubectl top]
    # With these a command could show secrets, or send your credentials to another server.
    except: [kubectl * *secret*, kubectl --raw, kubectl --server, kubectl -s, kubectl --kubeconfig]
    host: true
    limit: 60/min

  - name: change-the-cluster
    effect: ask
    run: [kubectl apply, kubectl rollout, kubectl scale, terraform apply]
    host: true
    risk: critical

  - name: no-changes-at-night
    effect: deny
    run: [kubectl apply, kubectl scale, terraform apply]
    when: { hours: '20:00-07:00' }
    reason: Nobody is watching now. Page the person on call.

  - name: nothing-is-destroyed
    effect: deny
    run: [terraform destroy, terraform apply -destroy, kubectl delete]

  - name: state-files
    effect: deny
    read: ['**/*.tfstate', '**/*.tfstate.backup']
    reason: State files hold secrets.

  - name: runbooks
    effect: allow
    write: [runbooks, incidents]

  - name: dashboards
    effect: allow
    net: ['https://metrics.corp.test/api']
    methods: [GET]
    private: true

review: { timeout: 10m }

tests:
  - { run: kubectl get pods, expect: allow }
  - { run: kubectl get secrets, expect: ask }
  - { run: kubectl apply -f web.yaml, time: '14:00', expect: ask, rule: change-the-cluster }
  - { run: kubectl apply -f web.yaml, time: '02:00', expect: deny, rule: no-changes-at-night }
  - { run: cd infra && terraform destroy, expect: deny }
  - { read: infra/terraform.tfstate, expect: deny }
  - { write: incidents/outage.md, expect: allow }
  - { net: 'https://metrics.corp.test/api/query', expect: allow }
  - { net: 'https://metrics.corp.test/admin', expect: deny }

version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usetesting
    - wastedassign
  settings:
    # The layers of docs/architecture.md. A package is a prefix unless it ends in $.
    depguard:
      rules:
        wiring:
          files:
            - "**/node/*.go"
            - "!$test"
          deny:
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/command$", desc: node holds configuration and wiring only }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/commands/", desc: node holds configuration and wiring only }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/broker", desc: node holds configuration and wiring only }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/reply", desc: node holds configuration and wiring only }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/multi", desc: node holds configuration and wiring only }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/watch", desc: node holds configuration and wiring only }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/tracking", desc: node holds configuration and wiring only }
        transports:
          files:
            - "**/node/internal/transport/**"
            - "**/node/internal/web/**"
            - "**/node/internal/websocket/**"
            - "**/node/internal/sentinel/**"
            - "!$test"
          deny:
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/engine", desc: a transport never sees the lock or what it guards }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/command", desc: a transport never sees the lock or what it guards }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/broker", desc: a transport never sees the lock or what it guards }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/outbox", desc: a transport never sees the lock or what it guards }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/keyspace", desc: a transport never sees the lock or what it guards }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/dataset", desc: a transport never sees the lock or what it guards }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/sharedkeys", desc: a transport never sees the lock or what it guards }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/webhost", desc: imports point down }
        below-transports:
          files:
            - "**/node/internal/browser/**"
            - "**/node/internal/commands/**"
            - "**/node/internal/session/**"
            - "**/node/internal/command/**"
            - "**/node/internal/engine/**"
            - "**/node/internal/dataset/**"
            - "**/node/internal/sharedkeys/**"
            - "!$test"
          deny:
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/transport", desc: imports point down }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/web", desc: imports point down }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/slots", desc: imports point down }
        handlers:
          files:
            - "**/node/internal/commands/**"
            - "!$test"
          deny:
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/session", desc: a handler runs under the lock and touches only its Context }
            - { pkg: "net$", desc: a handler runs under the lock and touches only its Context }
            - { pkg: "os$", desc: a handler runs under the lock and touches only its Context }
            - { pkg: "sync$", desc: a handler runs under the lock and touches only its Context }
        session:
          files:
            - "**/node/internal/sharedkeys/**"
            - "**/node/internal/session/**"
            - "**/node/internal/command/**"
            - "**/node/internal/engine/**"
            - "**/node/internal/dataset/**"
            - "!$test"
          deny:
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/commands", desc: the command table is passed in }
        command:
          files:
            - "**/node/internal/sharedkeys/**"
            - "**/node/internal/command/**"
            - "**/node/internal/engine/**"
            - "!$test"
          deny:
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/session", desc: imports point down }
        engine:
          files:
            - "**/node/internal/engine/**"
            - "!$test"
          deny:
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/command", desc: imports point down }
        tables:
          files:
            - "**/node/internal/**"
            - "!**/node/internal/transport/**"
            - "!**/node/internal/web/**"
            - "!**/node/internal/webhost/**"
            - "!**/node/internal/websocket/**"
            - "!**/node/internal/browser/**"
            - "!**/node/internal/usersync/**"
            - "!**/node/internal/commands/**"
            - "!**/node/internal/session/**"
            - "!**/node/internal/command/**"
            - "!**/node/internal/engine/**"
            - "!**/node/internal/dataset/**"
            - "!**/node/internal/enginetest/**"
            - "!**/node/internal/sharedkeys/**"
            - "!$test"
          deny:
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/transport", desc: a table is passive and knows nothing of the engine }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/web", desc: a table is passive and knows nothing of the engine }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/session", desc: a table is passive and knows nothing of the engine }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/command", desc: a table is passive and knows nothing of the engine }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/engine", desc: a table is passive and knows nothing of the engine }
            - { pkg: "github.com/grapevine-pubsub/grapevine/node/internal/dataset", desc: a table is passive and knows nothing of the engine }
        forward:
          files:
            - "**/node/internal/forward/**"
            - "!$test"
          allow:
            - "github.com/grapevine-pubsub/grapevine/node/internal/consensus$"
            - "github.com/grapevine-pubsub/grapevine/internal/shrinking"
          list-mode: lax
          deny:
            - { pkg: "github.com/grapevine-pubsub/grapevine", desc: "forward treats commands, answers and effects as bytes" }
        consensus:
          list-mode: lax
          files:
            - "**/node/internal/consensus/**"
          allow:
            - "github.com/grapevine-pubsub/grapevine/node/internal/consensus"
          deny:
            - { pkg: "github.com/grapevine-pubsub/grapevine", desc: "consensus knows nothing of keys, RESP or the mesh" }
        libraries:
          files:
            - "**/gossip/**"
            - "**/resp/**"
            - "**/internal/**"
            - "!**/node/**"
            - "!**/cmd/**"
            - "!**/tests/**"
            - "!**/internal/nodetest/**"
            - "!$test"
          deny:
            - { pkg: "github.com/grapevine-pubsub/grapevine/node", desc: imports point down }
  exclusions:
    presets:
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt

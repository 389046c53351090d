# Three meshed nodes on this machine's loopback: clients on ports 6379 to 6381, status
# pages on 8379 to 8381. docs/deploying.md lists the variables.

x-container: &container
  image: ${GRAPEVINE_IMAGE:-grapevine:local}
  pull_policy: never # keygen builds it, for all
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-node: &node
  <<: *container
  restart: unless-stopped
  depends_on:
    keygen:
      condition: service_completed_successfully
  networks:
    default:
      aliases: [mesh] # one name for the addresses of all running nodes

# In the environment rather than as flags, so that `grapevine health` and
# `grapevine status` in the container see them too.
x-settings: &settings
  GRAPEVINE_JOIN: mesh
  GRAPEVINE_CLUSTER_KEY_FILE: /secrets/cluster-key
  GRAPEVINE_REQUIREPASS: ${GRAPEVINE_REQUIREPASS:-}
  # Lets the password be optional. Remove it before publishing a port beyond loopback.
  GRAPEVINE_PROTECTED_MODE: "no"
  GRAPEVINE_APPENDONLY: "yes"

services:
  # Makes the cluster key on the first start, and keeps it after that.
  keygen:
    <<: *container
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args:
        BUILDER: ${GRAPEVINE_BUILDER:-golang:1.26}
    command: [keygen, --file, /data/cluster-key]
    volumes: ["secrets:/data"] # where the image's user may write
    network_mode: none
    healthcheck:
      disable: true

  node1:
    <<: *node
    environment:
      <<: *settings
      GRAPEVINE_NAME: node1
    ports:
      - "127.0.0.1:${NODE1_PORT:-6379}:6379"
      - "127.0.0.1:${NODE1_HTTP_PORT:-8379}:8379"
    volumes: ["node1:/data", "secrets:/secrets:ro"]

  node2:
    <<: *node
    environment:
      <<: *settings
      GRAPEVINE_NAME: node2
    ports:
      - "127.0.0.1:${NODE2_PORT:-6380}:6379"
      - "127.0.0.1:${NODE2_HTTP_PORT:-8380}:8379"
    volumes: ["node2:/data", "secrets:/secrets:ro"]

  node3:
    <<: *node
    environment:
      <<: *settings
      GRAPEVINE_NAME: node3
    ports:
      - "127.0.0.1:${NODE3_PORT:-6381}:6379"
      - "127.0.0.1:${NODE3_HTTP_PORT:-8381}:8379"
    volumes: ["node3:/data", "secrets:/secrets:ro"]

volumes:
  secrets:
  node1:
  node2:
  node3:

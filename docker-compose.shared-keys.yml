# Makes the three nodes voters on one keyspace, behind a load balancer on port 6378:
#     docker compose -f docker-compose.yml -f docker-compose.shared-keys.yml up -d

x-voter: &voter
  environment:
    GRAPEVINE_SHARED_KEYS: node1,node2,node3

services:
  node1: *voter
  node2: *voter
  node3: *voter

  balancer:
    image: ${HAPROXY_IMAGE:-haproxy:3.2}
    command: [haproxy, -f, /etc/haproxy.cfg]
    stop_signal: SIGTERM # the image's own signal waits for subscribers to leave
    restart: unless-stopped
    user: "65532:65532"
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on: [node1, node2, node3]
    ports:
      - "127.0.0.1:${BALANCER_PORT:-6378}:6379"
    volumes: ["./deploy/haproxy.cfg:/etc/haproxy.cfg:ro"]

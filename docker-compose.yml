services:
  serve:
    build: { context: ., target: serve }
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["./models:/models:ro", "decisions:/decisions"]
    environment:
      - TABSERVE_API_KEYS
      - TABSERVE_DECISION_LOG # off unless set to /decisions
      # The port is published on loopback, which the server cannot see from inside its container.
      - TABSERVE_ALLOWED_HOSTS=${TABSERVE_ALLOWED_HOSTS:-localhost,serve}
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 60s
    restart: unless-stopped

  # docker compose run --rm train NAME
  # docker compose run --rm train data/sales.csv --target revenue
  train:
    build: { context: ., target: train }
    profiles: [train]
    volumes: ["./models:/models", "./data:/data:ro"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    cap_add: [SETUID, SETGID] # to become the owner of ./models
    security_opt: ["no-new-privileges:true"]

volumes:
  decisions:

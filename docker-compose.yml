services:
  serve:
    build: { context: ., target: serve }
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["./models:/models:ro"]
    environment: [TABSERVE_API_KEYS]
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

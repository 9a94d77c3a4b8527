# Put config.toml and your documents in ./config, and tokens and keys in ./.env. See docs/operations.md.
name: docent

services:
  docent:
    build: ..
    init: true
    # A crash loop cannot use up Discord's 1,000 logins a day: Docent asks how many are left, and spreads them out.
    restart: unless-stopped
    # Longer than llm.answer_seconds, so that the answers under way are finished.
    stop_grace_period: 150s
    env_file:
      - path: .env
        required: false
    environment:
      DOCENT_MONITOR__PORT: "9464"
    volumes:
      - ./config:/config:ro
      - data:/data
      - cache:/cache
      # For a git source over ssh: a folder with a key and known_hosts, owned by user 10001.
      # - ./ssh:/home/docent/.ssh:ro
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/healthz', timeout=5)"]
      interval: 30s
      # The first start downloads the models and indexes everything.
      start_period: 15m

volumes:
  data:
  cache:

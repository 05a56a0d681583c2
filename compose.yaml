# docker compose up                                  simulated breathing, at http://127.0.0.1:8421
# RADAR_DEVICE=/dev/ttyUSB0 docker compose up        a radar on a cable
# BREATHWISE_PORT=esphome://HOST docker compose up   the Wi-Fi kit, with BREATHWISE_KIT_KEY
#
# These variables, and any other BREATHWISE_ setting, can stand in a file .env beside this one.
# All three share the host's network and listen on its loopback alone, so none needs a password.
name: breathwise

x-breathwise: &breathwise
  build: .
  network_mode: host
  restart: unless-stopped
  depends_on: [mosquitto]
  cap_drop: [ALL]
  init: true
  env_file: [{ path: .env, required: false }]

services:
  mosquitto:
    image: eclipse-mosquitto:2
    network_mode: host
    restart: unless-stopped
    configs: [{ source: mosquitto, target: /mosquitto/config/mosquitto.conf }]
    volumes: [broker:/mosquitto/data]

  daemon:
    <<: *breathwise
    environment:
      BREATHWISE_PORT: ${BREATHWISE_PORT:-${RADAR_DEVICE:-}}
      BREATHWISE_KIT_KEY:
      BREATHWISE_MODELS: ${BREATHWISE_MODELS:-starter}
    devices: ["${RADAR_DEVICE:-/dev/null}"]
    group_add: ["${RADAR_GROUP:-dialout}"]
    volumes: [data:/data, /etc/localtime:/etc/localtime:ro]
    entrypoint: [sh, -c]
    # Simulated data gets a folder and an id of its own, so that it never mixes with a person's.
    command:
      - |
        if [ -z "$$BREATHWISE_PORT" ]; then
          echo "No radar is named, so this breathing is SIMULATED. See the top of compose.yaml."
          export BREATHWISE_PORT="$$HOME/radar" BREATHWISE_DEVICE_ID=simulated
          export BREATHWISE_DATA_DIR="$$HOME/simulated"
          breathwise emulate --link "$$BREATHWISE_PORT" &
        fi
        exec breathwise run --wait-for-port

  dashboard:
    <<: *breathwise
    command: [dashboard]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8421/healthz')"]

configs:
  mosquitto:
    content: |
      listener 1883 127.0.0.1
      allow_anonymous true
      persistence true
      persistence_location /mosquitto/data/

volumes:
  data:
  broker:

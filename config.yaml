# The Home Assistant app. It stands here since the Supervisor builds the Dockerfile that lies beside it.
name: Breathwise
slug: breathwise
version: "0.3.0"
description: Breathing, and an explained state of stress, from a Doppler radar
arch: [aarch64, amd64]
uart: true
services: ["mqtt:need"]
ingress: true
ingress_port: 8421
panel_icon: mdi:lungs
# It is stopped for a backup, so that its database and sessions are copied in one state.
backup: cold
timeout: 30
options:
  retrain_at: "03:00"
schema:
  serial_port: device(subsystem=tty)?
  kit_host: str?
  kit_key: password?
  person: str?
  device_id: str?
  retrain_at: match(^\d\d:\d\d$)?
  log_sessions: bool?
  sessions_max_mb: int(1,)?

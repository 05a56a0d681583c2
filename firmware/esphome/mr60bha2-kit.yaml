# Seeed's MR60BHA2 kit on Wi-Fi, for `breathwise run --port esphome://radar-desk.local --kit-key-file FILE`.
# Not tried on hardware. docs/sensors.md has the steps, and the three lines that secrets.yaml needs.

substitutions:
  name: radar-desk  # one for each room; the kit answers to NAME.local

esphome:
  name: ${name}
  min_version: 2026.10.0

esp32:
  board: seeed_xiao_esp32c6
  framework:
    type: esp-idf

logger:
  hardware_uart: USB_SERIAL_JTAG  # the first UART is the radar's

wifi:
  ssid: !secret wifi_ssid
  password: !secret wifi_password
  power_save_mode: none  # a dozing radio holds samples up

api:
  encryption:
    key: !secret radar_api_key
  reboot_timeout: 0s  # or it would restart every 15 minutes while Home Assistant is away

ota:
  - platform: esphome
    encryption:

uart:
  id: radar
  rx_pin: GPIO17
  tx_pin: GPIO16
  baud_rate: 115200
  rx_buffer_size: 2048  # a larger one would only hand each new reader more stale bytes

# The radar's bytes pass over the encrypted API, to one reader at a time.
serial_proxy:
  - uart_id: radar
    name: Radar
    port_type: TTL

# The board's antenna switch has power only while this pin is low.
switch:
  - platform: gpio
    id: antenna_switch_power
    pin:
      number: GPIO3
      inverted: true
    restore_mode: ALWAYS_ON

# The kit's lamp and light sensor stay in Home Assistant.
light:
  - platform: esp32_rmt_led_strip
    name: Lamp
    pin: GPIO1
    chipset: ws2812
    channel_colors: GRB
    num_leds: 1

i2c:
  sda: GPIO22
  scl: GPIO23

sensor:
  - platform: bh1750
    name: Illuminance
  - platform: wifi_signal
    name: Wi-Fi signal

// Passes bytes between the radar of Seeed's MR60BHA2 kit and its USB port, in place of ESPHome.
// Not tried on hardware. Build it for the board XIAO_ESP32C6 with "USB CDC On Boot" enabled.

#include <Arduino.h>

#ifdef ESP32
#if !ARDUINO_USB_CDC_ON_BOOT
#error "Enable USB CDC On Boot; without it, Serial is the radar's own UART"
#endif
HardwareSerial radar(0);
#else
HardwareSerial &radar = Serial1;  // any board with native USB and a second serial port
#endif

const unsigned long BAUD = 115200;

// Only one byte string may reach the radar: the query for its firmware version. Other frames start its
// updater, and a host that echoes the radar's own reports back would switch it to raw mode.
const uint8_t FIRMWARE_QUERY[] = {0x01, 0x00, 0x01, 0x00, 0x00, 0xFF, 0xFF, 0xFF};

size_t matched = 0;

void passQuery(uint8_t received) {
  if (received == FIRMWARE_QUERY[matched]) {
    matched++;
  } else {
    matched = received == FIRMWARE_QUERY[0] ? 1 : 0;
  }
  if (matched == sizeof FIRMWARE_QUERY) {
    radar.write(FIRMWARE_QUERY, sizeof FIRMWARE_QUERY);
    matched = 0;
  }
}

void setup() {
  Serial.begin(BAUD);
  radar.begin(BAUD);
}

void loop() {
  uint8_t bytes[64];
  size_t count = 0;
  while (count < sizeof bytes && radar.available()) {
    bytes[count++] = radar.read();
  }
  if (count > 0) {
    Serial.write(bytes, count);
  }
  while (Serial.available()) {
    passQuery(Serial.read());
  }
}

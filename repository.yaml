# Makes this repository one that Home Assistant's app store can add. config.yaml describes the app.
name: Breathwise

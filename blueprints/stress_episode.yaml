blueprint:
  name: "Breathwise: act on stress, and undo it on calm"
  description: >-
    Does something once a person has been stressed for some minutes, once for each episode, and undoes it when
    they are calm. It can offer a breathing exercise on a phone too. A state inferred from breathing can be wrong, so keep to harmless actions.
  domain: automation
  homeassistant:
    min_version: 2025.10.0
  input:
    state_sensor:
      name: State
      description: The steady state of a Breathwise device, such as its Arousal sensor.
      selector:
        entity:
          filter:
            - integration: mqtt
              domain: sensor
              device_class: enum
    minutes:
      name: Stressed for
      default: 5
      selector:
        number: { min: 0, max: 120, step: 0.5, unit_of_measurement: min, mode: box }
    when_stressed:
      name: Do
      default: []
      selector:
        action:
    when_calm:
      name: Undo
      default: []
      selector:
        action:
    exercise:
      name: Offer a breathing exercise
      collapsed: true
      input:
        notify_action:
          name: Notification action of the phone
          description: Optional, such as notify.mobile_app_my_phone. The exercise starts only if they accept.
          default: ""
          selector:
            text:
        breathe_button:
          name: The device's Breathe button
          default: []
          selector:
            entity:
              filter:
                - integration: mqtt
                  domain: button
    more:
      name: More
      collapsed: true
      input:
        absent_minutes:
          name: Undo after nothing is known for
          description: The person has left, or the device is paused or off.
          default: 30
          selector:
            number: { min: 0, max: 1440, step: 0.5, unit_of_measurement: min, mode: box }
        memory:
          name: Toggle that remembers an episode
          description: >-
            Optional. It is on from Do to Undo. Without it, Home Assistant forgets an episode when it restarts.
          default: []
          selector:
            entity:
              filter:
                - domain: input_boolean
        stressed_label:
          name: The state to act on
          default: stressed
          selector:
            text:
        calm_label:
          name: The state that ends it
          default: calm
          selector:
            text:

# One run lasts a whole episode, so a gap in the signal cannot start a second.
mode: single
max_exceeded: silent

variables:
  state_sensor: !input state_sensor
  memory: !input memory
  calm_label: !input calm_label
  notify_action: !input notify_action
  breathe_button: !input breathe_button

triggers:
  - id: stressed
    trigger: state
    entity_id: !input state_sensor
    to: !input stressed_label
    for:
      minutes: !input minutes
  - id: restarted
    trigger: homeassistant
    event: start

conditions:
  - "{{ trigger.id == 'stressed' or (memory != [] and is_state(memory, 'on')) }}"

actions:
  - if: "{{ trigger.id != 'restarted' }}"
    then:
      - action: input_boolean.turn_on
        target:
          entity_id: !input memory
      - sequence: !input when_stressed
  - parallel:
      - alias: Offer the exercise, and start it if they accept within a quarter of an hour
        if: "{{ trigger.id != 'restarted' and notify_action != '' and breathe_button != [] }}"
        then:
          - variables:
              accepted: "BREATHWISE_{{ context.id }}"
          - action: "{{ notify_action }}"
            continue_on_error: true
            data:
              message: Your breathing has looked stressed for a while. Take five slow minutes?
              data:
                actions:
                  - { action: "{{ accepted }}", title: Breathe }
          - wait_for_trigger:
              - trigger: event
                event_type: mobile_app_notification_action
                event_data: { action: "{{ accepted }}" }
              - trigger: state
                entity_id: !input state_sensor
                to: !input calm_label
            timeout: { minutes: 15 }
          - if: "{{ wait.completed and wait.trigger.platform == 'event' }}"
            then:
              - action: button.press
                target:
                  entity_id: !input breathe_button
      - sequence:
          - alias: Wait for calm, or for a long time in which nothing is known
            repeat:
              sequence:
                - wait_template: "{{ states(state_sensor) in (calm_label, 'unknown', 'unavailable') }}"
                - wait_template: "{{ has_value(state_sensor) }}"
                  timeout:
                    minutes: !input absent_minutes
              until: "{{ is_state(state_sensor, calm_label) or not wait.completed }}"
          - sequence: !input when_calm
          - action: input_boolean.turn_off
            target:
              entity_id: !input memory

from breathwise.dashboard.terminal import follow_readings as follow_readings

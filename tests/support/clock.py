import time

MINUTE, HOUR, DAY = 60, 3600, 86400


class Clock:
    """Stands still until it is moved. It starts at the real time, which JWT libraries read."""

    def __init__(self):
        self.now = float(int(time.time()))

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += seconds

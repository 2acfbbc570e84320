"""kombu's SQLAlchemy broker, in a module of its own so that only a process that uses it loads it."""

from kombu.transport import sqlalchemy


class Channel(sqlalchemy.Channel):
    def forget_delivered(self) -> None:
        """kombu only marks the messages that it has delivered."""
        self.session.query(self.message_cls).filter_by(visible=False).delete()
        self.session.commit()


class Transport(sqlalchemy.Transport):
    Channel = Channel
    # kombu takes this from nowhere else.
    polling_interval = 0.1

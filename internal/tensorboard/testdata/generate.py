"""Writes events.tfevents with TensorBoard's own classes.

Run it in this folder, after `pip install tensorboard pillow`.
"""

from pathlib import Path

from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

Image.new("RGBA", (3, 2)).save("picture.png")
picture = Summary.Image(height=2, width=3, colorspace=4, encoded_image_string=Path("picture.png").read_bytes())
with Path("events.tfevents").open("wb") as file:
    for event in [
        Event(wall_time=1.5, step=300, file_version="brain.Event:2"),
        Event(wall_time=1.5, step=300, session_log=SessionLog(status=SessionLog.START)),
        Event(wall_time=1.5, step=301, summary=Summary(value=[Summary.Value(tag="loss", simple_value=0.25)])),
        Event(wall_time=1.5, step=302, summary=Summary(value=[Summary.Value(tag="samples", image=picture)])),
    ]:
        RecordWriter(file).write(event.SerializeToString())

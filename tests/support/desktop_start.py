"""The startup code for desktop QGIS: runs main() of $GEOHAWK_SCRIPT, and writes its return value to result.json."""

import faulthandler
import json
import os
import runpy
import traceback
from pathlib import Path

from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QApplication, QMessageBox


def exit_on_message_box():
    if isinstance(message_box := QApplication.activeModalWidget(), QMessageBox):
        os.write(2, f"Unexpected message box: {message_box.text()}\n".encode())
        os._exit(1)


def run_script():
    poll_timer = QTimer(timeout=exit_on_message_box)
    poll_timer.start(500)
    # Without this timeout, an unexpected modal dialog would block indefinitely with no traceback.
    faulthandler.dump_traceback_later(float(os.environ["GEOHAWK_TIMEOUT"]), exit=True, file=2)
    try:
        result = runpy.run_path(os.environ["GEOHAWK_SCRIPT"])["main"]()
    except Exception:
        os.write(2, traceback.format_exc().encode())
        os._exit(1)
    Path(os.environ["GEOHAWK_DESKTOP"], "result.json").write_text(json.dumps(result))
    os._exit(0)


QTimer.singleShot(500, run_script)

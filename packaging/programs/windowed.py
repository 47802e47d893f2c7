"""Where `handoff-gui.exe` starts."""

import frozen

frozen.prepare(window=True)

from handoff_gui.ui.main import main  # noqa: E402

main()

"""Where `handoff.exe` starts."""

import frozen

frozen.prepare(window=False)

from handoff_gui.cli.main import main  # noqa: E402

main()

"""One dialect for each agent CLI. A fake imports only its own, so this file stays empty."""

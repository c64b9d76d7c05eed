"""The Center over HTTP. A route reads its request and calls one service, which decides."""

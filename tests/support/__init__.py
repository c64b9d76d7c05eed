"""What the tests share: a site, a browser, an assistant and a clock."""

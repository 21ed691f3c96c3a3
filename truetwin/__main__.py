from truetwin.cli import main

main()

from kubetide_cli.main import main

main()

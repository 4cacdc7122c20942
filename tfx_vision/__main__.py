from tfx_vision.cli.main import main

main()

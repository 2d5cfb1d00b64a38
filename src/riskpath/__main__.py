from riskpath.cli import main

main()

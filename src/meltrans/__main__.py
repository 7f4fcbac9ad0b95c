from meltrans.cli import main

main()

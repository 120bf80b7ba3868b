from glitchclust.cli import main

main()

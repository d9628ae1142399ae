"""The stages in the table `rows`. Any other step is a reason for which rows were dropped."""

READ = "Read"
COMBINED = "Combined by id"
ANALYSED = "Analysed"
STAGES = (READ, COMBINED, ANALYSED)

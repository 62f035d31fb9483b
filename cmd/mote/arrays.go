package main

// arrayFlags settle what a file of points, series or fields leaves open.
type arrayFlags struct {
	Layout      string   `placeholder:"AXES" help:"Axes of a .npy or table: ND (points), NL, NCL or NLC (series), NHW, NCHW or NHWC (fields) (default: ND or NCHW)."`
	Columns     []string `name:"column" sep:"none" placeholder:"NAME" help:"A column of values; repeat it for several (default: all that hold measurements)."`
	LabelColumn string   `placeholder:"NAME" help:"The column that has each row's class."`
	Series      string   `placeholder:"NAME" help:"A column that splits the rows into series."`
	Header      string   `enum:",yes,no" default:"" placeholder:"yes|no" help:"Whether the table's first row names its columns (default: as the rows show)."`
	Totals      string   `enum:",skip,keep" default:"" placeholder:"skip|keep" help:"What to do with rows that sum or average others (default: refuse them)."`
	Sheet       string   `placeholder:"NAME" help:"The sheet of an .xlsx file (default: the first with the data)."`
}

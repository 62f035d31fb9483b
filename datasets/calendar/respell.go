package calendar

import "regexp"

// respellings turn rarer spellings of a time into usual ones.
var respellings = []struct {
	rare  string // a regular expression, compiled only for a column that could not be read
	usual string
}{
	{`^\[?(\d\d/\w{3}/\d{4}):(\d\d:[^\]]*)\]?$`, "$1 $2"},                             // 10/Oct/2023:13:55:36 -0700
	{`^(.* \d\d?) (\d\d:\d\d:\d\d)( \S+)? (\d{4})$`, "$1 $4 $2$3"},                    // Mon Jan 1 10:00:00 UTC 2024
	{`^(\d{4}-?\d\d-?\d\d)[T_ ](\d\d)[-._]?(\d\d)[-._]?(\d\d)(Z?)$`, "$1 $2:$3:$4$5"}, // 20240101T100000Z
	{`^(\d{4}-\d\d-\d\d)[T ](\d\d?)h?$`, "$1 $2:00"},                                  // 2024-01-01 10
	{`^(.*:\d\d:\d\d):(\d{3})$`, "$1.$2"},                                             // 10:00:00:250
	{`^(.*\d)\[[\w/+-]+\]$`, "$1"},                                                    // 2024-01-01T10:00+01:00[Europe/Paris]
	{`^FY ?(?:20)?(\d\d)[- ]?Q(\d)$`, "20${1}Q$2"},                                    // FY24 Q1
	{`^(\d{4})[-–]\d{4}$`, "$1"},                                                      // 1990-1994
	{`^(\d{4}) ?(\*+|\(?[eEpPrR]\)?)$`, "$1"},                                         // 2023p, a provisional year
}

// readColumn returns each different way to read a column as times, or none if it holds only labels.
func readColumn(r Rows, c Column, order Order, chosen bool) ([]*index, error) {
	readings, failure := readAsSpelt(r, c, order, chosen)
	if failure == nil {
		return readings, nil
	}
	for _, respelling := range respellings {
		rare := regexp.MustCompile(respelling.rare)
		if !rare.MatchString(c.At(0)) && !rare.MatchString(c.At(r.count()-1)) {
			continue
		}
		respelt := Column{c.Name, func(row int) string { return rare.ReplaceAllString(c.At(row), respelling.usual) }}
		if readings, err := readAsSpelt(r, respelt, order, chosen); err == nil && readings != nil {
			for _, x := range readings {
				x.Column = c
			}
			return readings, nil
		}
	}
	return nil, failure
}

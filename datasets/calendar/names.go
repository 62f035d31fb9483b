package calendar

import (
	"slices"
	"strings"
)

// counterNames are those that R, pandas and people give to a column that numbers the rows.
var counterNames = []string{"", "#", "index", "id", "x", "n", "no", "obs", "row", "rownames", "row.names", "__index_level_0__"}

// IsCounterName reports whether whole numbers in a column of that name are taken as labels, and not as times.
func IsCounterName(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(counterNames, name) || strings.HasPrefix(name, "unnamed:") || strings.HasPrefix(name, "...")
}

// partNames are other names for the parts of a date, without their spaces and underscores.
var partNames = map[string][]string{
	"year":    {"yr", "yyyy", "fy", "fyear", "fiscalyear", "calendaryear", "isoyear", "jahr", "jaar", "année", "annee", "año", "ano", "anno"},
	"quarter": {"qtr", "fiscalquarter", "quartal", "trimestre"},
	"month":   {"mo", "mon", "mnth", "mm", "monthname", "monthnumber", "monat", "maand", "mois", "mes", "mês", "mese"},
	"week":    {"wk", "isoweek", "weeknumber", "weekofyear", "woche", "semaine", "semana"},
	"day":     {"dy", "dd", "doy", "dayofmonth", "dayofyear", "jour", "día", "dia", "giorno"},
}

var wordBreaks = strings.NewReplacer(" ", "", "_", "", ".", "")

// Part returns the usual name of a column, in lower case: "year" for "Yr" and "fiscal_year", and so on down to "day".
func Part(name string) string {
	name = strings.ToLower(name)
	for part, others := range partNames {
		if slices.Contains(others, wordBreaks.Replace(name)) {
			return part
		}
	}
	return name
}

// monthNames are in English, German, Dutch, French, Spanish, Portuguese and Italian.
var monthNames = [12][]string{
	{"january", "januar", "jänner", "januari", "janvier", "enero", "janeiro", "gennaio"},
	{"february", "februari", "février", "fevrier", "febrero", "fevereiro", "febbraio"},
	{"march", "märz", "mrz", "maart", "mrt", "mars", "marzo", "março"},
	{"april", "avril", "abril", "aprile"},
	{"may", "mai", "mei", "mayo", "maio", "maggio"},
	{"june", "juni", "juin", "junio", "junho", "giugno"},
	{"july", "juli", "juillet", "julio", "julho", "luglio"},
	{"august", "augustus", "août", "aout", "agosto"},
	{"september", "septembre", "septiembre", "setembro", "settembre"},
	{"october", "oktober", "octobre", "octubre", "outubro", "ottobre"},
	{"november", "novembre", "noviembre", "novembro"},
	{"december", "dezember", "décembre", "diciembre", "dezembro", "dicembre"},
}

// monthNamed returns the number of the only month whose name starts with a word of three letters or more, or 0.
func monthNamed(word string) (month int) {
	if len(word) < 3 {
		return 0
	}
	word = strings.ToLower(word)
	for i, names := range monthNames {
		if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, word) }) {
			if month > 0 {
				return 0
			}
			month = i + 1
		}
	}
	return month
}

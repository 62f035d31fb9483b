package formula

import (
	"regexp"
	"slices"
	"strings"
)

// People bring habits from Stan, BUGS, R and Python. A statement that cannot be read is looked
// at again for those, so that its error names the construct and not a symbol inside it.

const (
	adviceOnLoops    = "a statement acts on whole vectors, so write y ~ normal(a + b * x, s) for all the rows, and a[group] for effects by group"
	adviceOnDeclared = "data needs no declaration, and a parameter is declared as param x, param x[n] or param x > 0"
	adviceOnSimplex  = "declare param z[K - 1], define p = softmax([0, z]), and give z the prior"
	adviceOnOrdered  = "declare param first and param gaps[K - 1] > 0, and define cumulative_sum([first, gaps])"
	adviceOnMatrices = "declare its scales and correlations, as in param -1 < r < 1, and build it, as in [[1, r], [r, 1]]"
)

// longestDeclaration is how many tokens of a statement are searched for a type.
const longestDeclaration = 32

// foreignWords gives what is wrong with a statement that starts with one of some words.
var foreignWords = map[string]string{
	"for while repeat foreach":        "formulas have no blocks or loops; " + adviceOnLoops,
	"if else elif":                    "formulas have no if statement; choose a value with test ? a : b",
	"def function return lambda void": "formulas have no functions of your own; define a name with =",
	"import from library require":     "formulas need no imports; remove this line",
	"print reject":                    "formulas cannot print or reject; write report x for a value, or give a parameter bounds",
	"data parameters model transformed generated functions with": "formulas have no blocks or loops, as Stan, BUGS and PyMC do; " +
		"write param x for each parameter, and then each statement on a line of its own",
}

// foreignTypes gives advice on Stan's types.
var foreignTypes = map[string]string{
	"real int vector row_vector array matrix": adviceOnDeclared,
	"simplex":                  adviceOnSimplex,
	"ordered positive_ordered": adviceOnOrdered,
	"unit_vector":              "declare param z[K] with z ~ normal(0, 1), and define z / sqrt(dot(z, z))",
	"sum_to_zero_vector":       "declare param z[K - 1], and define [z, -sum(z)]",
	"cov_matrix corr_matrix cholesky_factor_cov cholesky_factor_corr": adviceOnMatrices,
}

// lookUp returns the entry whose key lists a word, or "".
func lookUp(table map[string]string, word string) string {
	for words, entry := range table {
		if slices.Contains(strings.Fields(words), word) {
			return entry
		}
	}
	return ""
}

// foreignConstruct says what the start of a statement is in another language, or returns "".
func foreignConstruct(tokens []token) string {
	if len(tokens) < 2 {
		return ""
	}
	if what := lookUp(foreignWords, tokens[0].text); what != "" && (tokens[1].kind == nameToken || tokens[1].is("(", "{")) {
		return what
	}
	parts, _ := split(tokens, "=", "~", "+=")
	for i, t := range parts[0][:min(len(parts[0]), longestDeclaration)] {
		if advice := lookUp(foreignTypes, t.text); t.depth == 0 && advice != "" && isType(parts[0], i) {
			return t.text + " is a type of Stan's, and formulas have none; " + advice
		}
	}
	for i, t := range tokens[:len(tokens)-1] {
		next, declares := tokens[i+1], i < len(parts[0]) && t.depth == 0
		switch {
		case t.is("<") && i+2 < len(tokens) && (next.text == "lower" || next.text == "upper") && tokens[i+2].is("="):
			return "<" + next.text + "=…> is Stan's way to write a bound; write param x > a, param x < b or param a < x < b"
		case tokens[0].text == "param" && i > 0 && t.endsValue() && next.text == "in":
			return "formulas have no intervals; write a bound as param x > a, param x < b or param a < x < b"
		case declares && t.is("<") && next.is("-") && t.to == next.from && tokens[0].text != "param":
			return "<- is R's and BUGS's assignment; define a name with ="
		case t.is(")") && (next.text == "T" || next.text == "I") && i+2 < len(tokens) && tokens[i+2].is("[", "("):
			return "formulas have no " + next.text + "[a, b]; a bound on the parameter truncates its prior, " +
				"and for data write target += its log-density less the log of the chance of the range"
		case t.endsValue() && next.text == "for" && next.kind == nameToken:
			return "formulas have no comprehensions; " + adviceOnLoops
		case t.is("=") && (next.text == "function" || next.text == "lambda") && i+2 < len(tokens) && tokens[i+2].startsValue():
			return lookUp(foreignWords, next.text)
		}
	}
	return ""
}

// isType reports whether a word among some tokens declares a name, as in real x, vector[n] x and param simplex x.
func isType(tokens []token, i int) bool {
	rest := slices.DeleteFunc(slices.Clone(tokens[i+1:]), func(t token) bool { return t.depth > 0 || t.is("[", "]") })
	return len(rest) > 0 && (rest[0].kind == nameToken || i == 0 && rest[0].is("<")) || i > 1 && tokens[i-1].endsValue()
}

// nameForeign replaces a fault in some tokens by the construct that they are, if they are one.
func (f *faults) nameForeign(tokens []token) {
	if what := foreignConstruct(tokens); what != "" {
		f.err = f.describe(tokens[0].at, "%s", what)
	}
}

// densitySuffix matches the names of Stan's functions of a distribution, which take a | after their first argument.
var densitySuffix = regexp.MustCompile(`^(.+)_(lu?p[dm]f|lc?cdf|cdf|rng)$`)

// distributionFunctions gives the chance below x, for the families where that is short.
var distributionFunctions = map[string]string{
	"normal": "Phi((x - mean) / sd)", "std_normal": "Phi(x)", "lognormal": "Phi((log(x) - log_mean) / log_sd)",
	"logistic": "inv_logit((x - location) / scale)", "exponential": "(1 - exp(-rate * x))", "weibull": "(1 - exp(-(x / scale)^shape))",
	"cauchy": "(0.5 + atan((x - location) / scale) / pi())", "uniform": "((x - low) / (high - low))",
}

// adviceOnSuffix explains a function of a distribution that formulas lack, or returns "".
func adviceOnSuffix(name string) string {
	match := densitySuffix.FindStringSubmatch(name)
	if match == nil {
		return ""
	}
	f, known := familyNamed(match[1])
	below := distributionFunctions[match[1]]
	switch suffix := match[2]; {
	case suffix == "rng":
		return "it is Stan's random draw, and a formula only describes a density; to draw a value, declare it as a parameter with that distribution"
	case strings.HasPrefix(suffix, "lu") && known:
		return "it is Stan's unnormalised density; write " + f.densityName()
	case !strings.HasSuffix(suffix, "cdf"):
		return lookUp(foreignFamilies, match[1])
	case below == "":
		return "it is one of Stan's distribution functions, and formulas have none; declare a censored value as a parameter with a bound, and give it the distribution"
	case suffix == "lccdf":
		return "it is Stan's log of the chance above x; write log(1 - " + below + "), which keeps its digits in the tails"
	case suffix == "lcdf":
		return "it is Stan's log of the chance below x; write log(" + below + "), which keeps its digits in the tails"
	}
	return "it is Stan's chance below x; write " + below
}

// foreignFamilies gives advice on distributions that formulas lack.
var foreignFamilies = map[string]string{
	"dirichlet ddirch ddirich":                          "declare param g[K] > 0 with g ~ gamma(alpha, 1), and define p = g / sum(g), which is Dirichlet",
	"multinomial dmulti":                                "write target += y * log(p)",
	"lkj_corr lkj_corr_cholesky wishart inv_wishart":    adviceOnMatrices,
	"multi_normal_cholesky multi_normal_prec dmnorm":    "write multi_normal(mean, covariance)",
	"ordered_logistic ordered_probit":                   "write categorical([F(c[1] - eta), F(c[2] - eta) - F(c[1] - eta), 1 - F(c[2] - eta)]), with inv_logit or Phi for F",
	"weibull dweib":                                     "write target += log(shape / scale) + (shape - 1) * log(x / scale) - (x / scale)^shape",
	"chi_square dchisqr":                                "write gamma(degrees / 2, 0.5)",
	"neg_binomial_2_log":                                "write neg_binomial_2(exp(x), shape)",
	"normal_id_glm bernoulli_logit_glm poisson_log_glm": "write the distribution without _glm, of a + dot(X, b)",
	"dnorm":  "write normal(mean, sd); BUGS's dnorm takes a precision, so there the sd is 1 / sqrt(precision)",
	"dlnorm": "write lognormal(log_mean, log_sd); BUGS's dlnorm takes a precision, so there the log_sd is 1 / sqrt(precision)",
	"dbin":   "write binomial(trials, chance), which is the other order than BUGS's",
}

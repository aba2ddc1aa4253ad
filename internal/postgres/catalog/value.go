package catalog

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The grammar is at https://www.postgresql.org/docs/current/config-setting.html.
var (
	quantity = regexp.MustCompile(`^\s*([-+]?(?:0[xX][0-9a-fA-F]+|[0-9.]+(?:[eE][-+]?[0-9]+)?))\s*([a-zA-Z]*)\s*$`)
	prefixed = regexp.MustCompile(`^[-+]?0([xX].*|[0-9]+)$`) // Hexadecimal or octal, as in C.
	memory   = map[string]float64{"B": 1, "kB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30, "TB": 1 << 40}
	duration = map[string]float64{"us": 1e-3, "ms": 1, "s": 1e3, "min": 60e3, "h": 3600e3, "d": 86400e3}
	booleans = map[string]string{"on": "on", "true": "on", "yes": "on", "1": "on", "off": "off", "false": "off", "no": "off", "0": "off"}
)

// Normal checks a value, and returns its usual spelling: YAML turns `off` into false.
func (p Parameter) Normal(value string) (string, error) {
	switch p.Type {
	case "bool":
		p.Choices = []string{"on", "off"}
		fallthrough
	case "enum":
		for _, choice := range p.Choices {
			if strings.EqualFold(value, choice) || booleans[strings.ToLower(value)] == choice {
				return choice, nil
			}
		}
		return value, errors.New("must be one of " + strings.Join(p.Choices, ", "))
	case "integer", "real":
		_, err := p.Number(value)
		return strings.TrimSpace(value), err
	}
	return value, nil
}

// Number is a value in the parameter's own unit.
func (p Parameter) Number(value string) (float64, error) {
	units, base, hint := p.units()
	parts := quantity.FindStringSubmatch(value)
	if parts == nil || parts[2] != "" && units[parts[2]] == 0 {
		return 0, errors.New("must be a number" + hint)
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	if p.Type == "integer" && prefixed.MatchString(parts[1]) {
		whole, wholeErr := strconv.ParseInt(parts[1], 0, 64)
		number, err = float64(whole), wholeErr
	}
	if err != nil {
		return 0, errors.New("must be a number" + hint)
	}
	if parts[2] != "" {
		number *= units[parts[2]] / base
	}
	if p.Type == "integer" {
		number = math.RoundToEven(number)
	}
	if number < p.Min || number > p.Max {
		return 0, fmt.Errorf("must be from %.10g to %.10g%s", p.Min, p.Max, strings.TrimSuffix(" × "+p.Unit, " × "))
	}
	return number, nil
}

func (p Parameter) units() (units map[string]float64, base float64, hint string) {
	switch {
	case p.Unit == "":
		return nil, 1, " with no unit"
	case slices.Contains([]string{"ms", "s", "min"}, p.Unit):
		return duration, duration[p.Unit], " with one of the units us, ms, s, min, h, d"
	case p.Unit == "8kB":
		base = 8 * memory["kB"]
	default:
		base = memory[p.Unit]
	}
	return memory, base, " with one of the units B, kB, MB, GB, TB"
}

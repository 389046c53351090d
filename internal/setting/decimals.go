package setting

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

func parseDecimals(text string) (numbers []float64, err error) {
	for _, word := range List(text) {
		n, err := strconv.ParseFloat(word, 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return nil, errors.New("argument(s) must be decimal numbers")
		}
		numbers = append(numbers, n)
	}
	return numbers, nil
}

func formatDecimals(numbers []float64) string {
	words := make([]string, len(numbers))
	for i, n := range numbers {
		words[i] = strconv.FormatFloat(n, 'f', -1, 64)
	}
	return strings.Join(words, " ")
}

func (s Setting) checkDecimals(numbers []float64) error {
	low, _ := strconv.ParseFloat(s.Min, 64) // 0 if there is none
	high, err := strconv.ParseFloat(s.Max, 64)
	if err != nil {
		high = math.MaxFloat64
	}
	for _, n := range numbers {
		if !(n >= low && n <= high) { // which refuses NaN too
			return fmt.Errorf("argument(s) must be between %g and %g inclusive", low, high)
		}
	}
	return nil
}

package pdf_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var (
	wordPattern = regexp.MustCompile(`[\pL\pN]+`)
	markPattern = regexp.MustCompile(`(?m)^## Page \d+$`)
)

// wordF1 compares two texts as bags of words, in lower case.
func wordF1(got, want string) float64 {
	gotWords := wordPattern.FindAllString(strings.ToLower(got), -1)
	wantWords := wordPattern.FindAllString(strings.ToLower(want), -1)
	unmatched, shared := map[string]int{}, 0
	for _, word := range wantWords {
		unmatched[word]++
	}
	for _, word := range gotWords {
		if unmatched[word] > 0 {
			unmatched[word]--
			shared++
		}
	}
	return 2 * float64(shared) / float64(len(gotWords)+len(wantWords))
}

var _ = It("finds the words that pdftotext finds in real files", Label("corpus"), func() {
	folder := os.Getenv("SKRUN_PDFS")
	if folder == "" {
		Skip("SKRUN_PDFS names no folder of PDFs")
	}
	paths, err := filepath.Glob(filepath.Join(folder, "*.pdf"))
	Expect(err).NotTo(HaveOccurred())
	Expect(paths).NotTo(BeEmpty())
	var scores []float64
	mean := 0.0
	for _, path := range paths {
		data, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		want, err := exec.Command("pdftotext", "-q", path, "-").Output()
		Expect(err).NotTo(HaveOccurred())
		document, _ := read(data) // A file that is refused scores 0.
		score := wordF1(markPattern.ReplaceAllString(document.Text, ""), string(want))
		scores, mean = append(scores, score), mean+score/float64(len(paths))
	}
	AddReportEntry(fmt.Sprintf("%d files: mean word F1 %.3f, lowest %.3f", len(paths), mean, slices.Min(scores)))
	Expect(mean).To(BeNumerically(">=", 0.95))
})

package pdf

import (
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/responses"
)

// A page is the text of one page, and what may be missing from it.
type page struct {
	text      string
	isPicture bool // It shows something, but has little or no text.
	isGarbled bool // Many of its characters have no meaning in Unicode.
}

func (f openFile) page(index int) (page, error) {
	filled := f.hasForm && f.flatten(index)
	loaded, err := f.pdfium.FPDF_LoadPage(&requests.FPDF_LoadPage{Document: f.handle, Index: index})
	if err != nil {
		return page{}, err
	}
	defer f.close(loaded.Page)
	reference := requests.Page{ByReference: &loaded.Page}
	textPage, err := f.pdfium.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: reference})
	if err != nil {
		return page{}, err
	}
	//nolint:errcheck // The instance is dropped after the file.
	defer f.pdfium.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: textPage.TextPage})
	bounds, err := f.pdfium.FPDF_GetPageBoundingBox(&requests.FPDF_GetPageBoundingBox{Page: reference})
	if err != nil {
		return page{}, err
	}
	text := pageText{pdfium: f.pdfium, handle: textPage.TextPage}
	characters := text.read(boxOf(bounds.Rect))
	if text.err != nil {
		return page{}, text.err
	}
	const captionCharacters = 50 // A scan may still have a stamp or a page number as text.
	return page{
		text:      layOut(characters, filled),
		isPicture: text.shown < captionCharacters && f.showsPicture(reference, text.shown == 0),
		isGarbled: text.meaningless > captionCharacters/5 && text.meaningless*4 > text.shown,
	}, nil
}

func (f openFile) close(page references.FPDF_PAGE) {
	_, _ = f.pdfium.FPDF_ClosePage(&requests.FPDF_ClosePage{Page: page}) // The instance is dropped after the file.
}

// flatten makes the values in a page's form fields a part of its text. It reports whether it added anything.
func (f openFile) flatten(index int) bool {
	loaded, err := f.pdfium.FPDF_LoadPage(&requests.FPDF_LoadPage{Document: f.handle, Index: index})
	if err != nil {
		return false
	}
	defer f.close(loaded.Page)
	flattened, err := f.pdfium.FPDFPage_Flatten(&requests.FPDFPage_Flatten{
		Page:  requests.Page{ByReference: &loaded.Page},
		Usage: requests.FPDFPage_FlattenUsageNormalDisplay,
	})
	return err == nil && flattened.Result == responses.FPDFPage_FlattenResultSuccess
}

// showsPicture reports whether a page has an image or, if drawings count, anything at all.
func (f openFile) showsPicture(page requests.Page, drawingsCount bool) bool {
	const maxObjects = 100
	objects, err := f.pdfium.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: page})
	if err != nil {
		return false
	}
	for i := range min(objects.Count, maxObjects) {
		object, err := f.pdfium.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: page, Index: i})
		if err != nil {
			return false
		}
		kind, err := f.pdfium.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object.PageObject})
		if err == nil && (kind.Type == enums.FPDF_PAGEOBJ_IMAGE || drawingsCount && kind.Type != enums.FPDF_PAGEOBJ_TEXT) {
			return true
		}
	}
	return false
}

"""Looking at a page in a browser."""

A4_WIDTH = 688  # in pixels, less its margins


def on_paper(page):
    page.set_viewport_size({"width": A4_WIDTH, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    return page


def cut_off(page):
    """The start of each table or chart that is wider than its room."""
    return page.evaluate(
        """[document.documentElement, ...document.querySelectorAll('.scroll, figure')]
        .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.innerText.slice(0, 60))"""
    )

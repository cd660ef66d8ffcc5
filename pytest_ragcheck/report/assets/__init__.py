"""The scripts and styles that `page.render_page` puts into a page. Each file starts by saying what it is for."""

<tool id="methloom_tree" name="methloom tree" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>infers the tree and clones of single cells, bulk samples or arrays</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements">
        <expand macro="tree_packages"/>
    </expand>
    <expand macro="run" analysis="tree"/>
    <inputs>
        <expand macro="samples" label="Methylation calls, reads or levels" help="A collection with one dataset for each cell or sample, or with one matrix of levels."/>
        <expand macro="optional_sheet" help="For cell types, or to name the columns of a matrix. See the help below."/>
        <expand macro="genome" help="Only reads without methylation tags need it."/>
        <expand macro="tree_settings"/>
        <expand macro="extras">
            <option value="nexus">Annotated tree, for FigTree</option>
            <option value="similarities">Similarities of all pairs</option>
        </expand>
    </inputs>
    <outputs>
        <expand macro="result" name="similarities" file="similarities.tsv.gz" format="tabular.gz" label="Similarities">
            <expand macro="if_chosen" name="similarities"/>
        </expand>
        <expand macro="result" name="nexus" file="tree.nex" format="nex" label="Annotated tree">
            <expand macro="if_chosen" name="nexus"/>
        </expand>
        <expand macro="result" name="branches" file="branches.tsv" label="Branches"/>
        <expand macro="result" name="clones" file="clones.tsv" label="Clones"/>
        <expand macro="result" name="inferred_tree" file="tree.nwk" format="newick" label="Tree"/>
        <expand macro="common_results"/>
    </outputs>
    <tests>
        <!-- A matrix of levels, whose columns the sheet names. -->
        <test expect_num_outputs="8">
            <param name="files">
                <collection type="list">
                    <element name="levels.tsv" value="levels.tsv" ftype="tabular"/>
                </collection>
            </param>
            <param name="sheet" value="groups.csv" ftype="csv"/>
            <param name="extras" value="nexus,similarities"/>
            <output name="inferred_tree" ftype="newick">
                <assert_contents>
                    <has_text_matching expression="\(case_\d:[^,]+,case_\d:[^,]+\)"/>
                </assert_contents>
            </output>
            <output name="clones" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="5"/>
                </assert_contents>
            </output>
            <expand macro="test_report"/>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Infers how cells or samples are related from their methylation, and which of them form a clone. It
uses the whole genome, and needs neither regions nor a reference. It takes sparse single cells, bulk
counts and array levels.

**Inputs**

*Methylation calls, reads or levels.* One dataset for each cell or sample, in a list collection, in
any format that **methloom import** reads, or that tool's output. For arrays, give a collection that
holds only the matrix of levels, and a sheet that names the columns to use.

*Sample sheet.* Otherwise optional. Its rows are joined to the collection by name. With a
``cell_type`` column, what cells share by their type is not taken for kinship::

    sample    cell_type
    cell_a    HSC
    cell_b    MPP

**Outputs**

- **Report.** Start here: the tree beside its heat map, and whether to trust it.
- **Tree**, as Newick, with the support of each split. Its root is the midpoint, unless you name an
  *Outgroup*. **Branches** has the same as a table.
- **Clones**: each sample's clone, with its support.
- **Samples**: the quality of each, and whether it was left out.
    ]]></help>
    <expand macro="cite_lineage"/>
</tool>

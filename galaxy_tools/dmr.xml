<tool id="methloom_dmr" name="methloom dmr" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>finds differentially methylated regions between groups of samples</description>
    <macros>
        <import>macros.xml</import>
        <!-- Galaxy would preselect one collection for both groups if they were not called optional.
             `min` still keeps the form from being submitted without them. -->
        <xml name="group" tokens="name,label">
            <param name="@NAME@" type="data_collection" collection_type="@LISTS@" format="data" optional="true" min="1" label="@LABEL@" help="Both groups are needed. Methylation calls or aligned reads, or the output of methloom import or methloom count."/>
        </xml>
        <xml name="groups">
            <expand macro="typed_name" name="control" label="Control group" help="As the sheet or the samples' names spell it."/>
            <expand macro="typed_name" name="case" optional="true" label="Case group" help="By default, every other group is compared with the control."/>
        </xml>
        <xml name="test_regions">
            <output name="dmrs_bed" ftype="bed">
                <assert_contents>
                    <has_line_matching expression="chr1\t\d+\t\d+\thyp(o|er)\t\d+\t\."/>
                </assert_contents>
            </output>
            <expand macro="test_report"/>
        </xml>
    </macros>
    <expand macro="requirements">
        <expand macro="dmr_packages"/>
    </expand>
    <expand macro="run" analysis="dmr"/>
    <inputs>
        <conditional name="design">
            <param name="source" type="select" label="Samples">
                <option value="sheet" selected="true">One collection</option>
                <option value="groups">Two collections, one for each group</option>
                <option value="table">A table of counts and a sample sheet</option>
            </param>
            <when value="groups">
                <expand macro="group" name="control_files" label="Control samples"/>
                <expand macro="typed_name" name="control" value="control" label="Name of the control group"/>
                <expand macro="group" name="case_files" label="Case samples"/>
                <expand macro="typed_name" name="case" value="case" label="Name of the case group"/>
            </when>
            <when value="sheet">
                <expand macro="samples" label="All samples" help="Methylation calls or aligned reads, or the output of methloom import or methloom count."/>
                <expand macro="optional_sheet" help="Columns sample and group. Without one, a sample's group is its name less the last number, as tumour for tumour_1."/>
                <expand macro="groups"/>
            </when>
            <when value="table">
                <param name="counts" type="data" format="tabular,tabular.gz,csv,tsv" label="Table of counts" help="Columns chrom, start and end, then the raw counts of each sample. Or a matrix of levels, with positions."/>
                <expand macro="optional_sheet" help="A table needs one, with the columns sample and group."/>
                <expand macro="groups"/>
            </when>
        </conditional>
        <expand macro="genome" help="Lets the analysis allow for CpG density. CRAM files and bisulfite reads without tags need it. A built-in genome also becomes the outputs' build."/>
        <expand macro="dmr_settings"/>
        <expand macro="extras">
            <option value="copy_number">Copy number (MBD-seq and MeDIP-seq only)</option>
        </expand>
    </inputs>
    <outputs>
        <expand macro="results" name="tracks" suffix="bw" format="bigwig" label="Tracks">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.bw@(?P&lt;dbkey&gt;.+)$" format="bigwig" directory="results"/>
            <filter>method['advanced']['tracks']</filter>
        </expand>
        <expand macro="result" name="gene_results" file="genes.tsv" label="Genes">
            <filter>genes</filter>
        </expand>
        <expand macro="result" name="region_results" file="regions.tsv" label="Tests of your regions">
            <filter>regions and method['advanced']['caller']['name'] != 'bimmer'</filter>
        </expand>
        <expand macro="result" name="copy_number" file="copy_number.tsv" label="Copy number">
            <expand macro="if_chosen" name="copy_number"/>
            <filter>method['advanced']['caller']['name'] != 'bimmer'</filter>
        </expand>
        <expand macro="result" name="dmr_samples" file="dmr_samples.tsv" label="Regions by samples">
            <filter>method['advanced']['caller']['name'] != 'bimmer'</filter>
        </expand>
        <expand macro="result" name="dmrs_bed" file="dmrs.bed" format="bed" label="Regions (BED)"/>
        <expand macro="result" name="dmrs" file="dmrs.tsv" label="Regions"/>
        <expand macro="common_results"/>
    </outputs>
    <tests>
        <!-- Two groups with no sheet, whose names a shell would run. -->
        <test expect_num_outputs="7">
            <conditional name="design">
                <param name="source" value="groups"/>
                <param name="control_files">
                    <collection type="list">
                        <element name="donor 1" value="control_1.bed" ftype="bed"/>
                        <element name="donor 2" value="control_2.bed" ftype="bed"/>
                    </collection>
                </param>
                <param name="case_files">
                    <collection type="list">
                        <element name="donor 1" value="case_1.bed" ftype="bed"/>
                        <element name="donor 2" value="case_2.bed" ftype="bed"/>
                    </collection>
                </param>
                <param name="case" value="it's &quot;T&quot; $(id)"/>
            </conditional>
            <expand macro="test_regions"/>
            <output_collection name="tracks" type="list" count="3">
                <element name="probability" ftype="bigwig">
                    <assert_contents>
                        <has_size min="500"/>
                    </assert_contents>
                </element>
            </output_collection>
            <assert_stdout>
                <has_text text="it's &quot;T&quot; $(id) (n = 2) against control (n = 2)"/>
            </assert_stdout>
        </test>
        <test expect_num_outputs="10">
            <conditional name="design">
                <param name="source" value="table"/>
                <param name="counts" value="counts.tsv" ftype="tabular"/>
                <param name="sheet" value="groups.csv" ftype="csv"/>
                <param name="control" value="control"/>
            </conditional>
            <param name="genes" value="genes.bed" ftype="bed"/>
            <param name="regions" value="genes.bed" ftype="bed"/>
            <param name="extras" value="copy_number"/>
            <expand macro="test_regions"/>
            <output name="region_results" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="chr1\t\d+\t\d+\tgene1\t.*"/>
                </assert_contents>
            </output>
            <output name="gene_results" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="gene1\tchr1\t.*"/>
                </assert_contents>
            </output>
        </test>
        <!-- A sheet cannot name a file of the server. -->
        <test expect_failure="true" expect_exit_code="2">
            <conditional name="design">
                <param name="source" value="sheet"/>
                <param name="files">
                    <collection type="list">
                        <element name="control_1" value="control_1.bed" ftype="bed"/>
                    </collection>
                </param>
                <param name="sheet" value="paths.csv" ftype="csv"/>
                <param name="control" value="control"/>
            </conditional>
            <assert_stderr>
                <has_text text="the collection has no element '/data/case_1.bed'"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Finds the regions whose methylation differs between groups of samples, such as tumours and normal
tissue. It takes per-CpG calls from bisulfite, EM-seq or long reads, and MBD-seq or MeDIP-seq reads,
and tells them apart by content. Neighbouring CpGs or bins share their evidence, so the regions'
borders come from the data. Sequencing depth and variation between replicates are allowed for, as is
copy number in captured reads. A change need not be in every case.

For captured reads, the published method (BIMMER, Mao et al. 2014) is offered under *Method*. It
gives no q-values.

**Inputs**

Give all samples in one collection. If they are named like ``normal_1``, ``normal_2`` and
``tumour_1``, that is enough: type ``normal`` as the control group. Or give two collections, one for
each group.

For other names, and for pairs, covariates, lanes or input libraries, add a sample sheet. Its rows are
joined to the collection by name, so their order does not matter::

    sample    group     block
    N1        normal    patient1
    T1        tumour    patient1
    N2        normal    patient2
    T2        tumour    patient2

=============== =====================================================================
Column          Meaning
=============== =====================================================================
``sample``      The name of an element of the collection, or of a column of the table
``group``       Its group
``block``       Optional. Samples are compared within a patient or batch.
``sex``         Optional. Without it, sex is read from chrX and chrY.
``age``         Optional. Name any further columns under *Covariates*.
``input``       Optional. The element or column with its unenriched library.
``size_factor`` Optional. Your own normalisation: a divisor that includes depth.
``file``        Optional. The element, if that is not named like the sample. Rows
                with one sample name are lanes, and are summed.
=============== =====================================================================

**Outputs**

- **Report.** Start here: the answer, whether to trust it, the figures and a methods paragraph.
- **Regions** that pass the false discovery rate. ``hyper`` means more methylated in the cases than
  in the controls, and ``hypo`` less. The BED version is for genome browsers, and for the *Regions*
  of **methloom lineage**.
- **Regions by samples**: normalised reads or levels, for clustering or a classifier.
- **Copy number** that was allowed for, if chosen. It is empty if the data cannot show any.
- **Tests of your regions**, if you gave some.
- **Genes**, if you gave gene models.
- **Tracks** of each group's signal or methylation level, and of the probability of a difference, as
  bigWig.
    ]]></help>
    <expand macro="cite_dmr"/>
</tool>
